"""Evidence, explanations, attrition counts and warnings."""
