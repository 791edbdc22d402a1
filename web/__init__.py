"""The web application: pages, the JSON API, access, saved cohorts and reviews."""
