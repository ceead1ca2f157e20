"""The best pairs for given sample weights. Kernels only: arrays in, arrays out."""
