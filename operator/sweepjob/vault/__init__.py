"""The pod that stores a sweep's files, in a folder or in a bucket."""
