"""`eks-platform access import` and `eks-platform access audit`."""
