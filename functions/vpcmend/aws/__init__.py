"""Everything that talks to AWS. Replies become typed values here, once."""
