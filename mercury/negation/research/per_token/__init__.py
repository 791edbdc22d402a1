"""The methods of Taylor & Harabagiu: each token is a cue, inside a scope, or outside."""
