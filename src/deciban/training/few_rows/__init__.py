"""What a fit of the weights needs when its rows are few."""
