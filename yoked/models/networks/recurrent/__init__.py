"""What the rate and rectified networks share: one pool of units, run step by step."""
