"""The controller: journal a change, look at its subjects, fix, and publish."""
