"""The default rule: a few weights, fitted on a sample, over several kinds of evidence from the counts."""
