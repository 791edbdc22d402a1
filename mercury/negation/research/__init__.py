"""Training and evaluation of taggers, and the methods of the two papers."""
