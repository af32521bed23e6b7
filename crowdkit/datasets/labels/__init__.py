"""One module per label format, which reads its files into `ImageLabels`, and the rules that they share."""
