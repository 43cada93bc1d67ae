"""Virtual participants for a study, and the demo, which is made of them."""
