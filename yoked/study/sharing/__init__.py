"""What a study tells others: its plan, its methods and its data, less whoever withdrew."""
