"""What an operator does to a live model. Each goes through the model log, so no service need be reached."""
