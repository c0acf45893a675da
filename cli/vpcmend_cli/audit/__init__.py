"""Judging Terraform state and plans: `read` makes the typed values of `model`, and `checks` judges them."""
