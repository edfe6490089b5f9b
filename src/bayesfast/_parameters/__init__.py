"""Fitted parameters: what statistics become once they are smoothed. They know nothing of scikit-learn."""
