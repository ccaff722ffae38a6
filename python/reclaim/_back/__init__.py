"""Going back to an earlier cell, and writing down the cells that led here."""
