"""The pages, a file for each part of the console. Ids and names travel in the query, never in the path."""
