"""The AWS resources that the workflows need. Each platform stack has a bootstrap stack of its name."""
