"""What all the estimators share."""
