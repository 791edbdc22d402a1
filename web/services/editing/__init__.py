"""The criteria editor: its form fields, and how a submission changes the criteria."""
