"""The sensors' kernels: which bodies an observer's cells, rays and rows hold, and what hides them."""
