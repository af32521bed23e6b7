# The whole of LaoNet.
