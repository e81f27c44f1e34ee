"""Classes and regimes: where their boundaries lie, and whether a response has any."""
