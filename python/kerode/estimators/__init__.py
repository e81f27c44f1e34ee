"""The self-tuning estimators, with scikit-learn's conventions."""
