"""The promises that every task and observer keeps, ours or a user's, as checks that can be run."""
