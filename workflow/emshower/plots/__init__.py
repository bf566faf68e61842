"""What each plot and table holds, described once, and its two renderings: the report's page and figures for paper."""
