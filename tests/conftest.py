import gc

# The providers' SDKs define thousands of classes, which each full collection would search again.
gc.set_threshold(100_000)
