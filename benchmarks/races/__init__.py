"""What is raced: one builder for each public call, with its peers and its check."""
