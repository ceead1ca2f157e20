"""From a request to a saved folder. Progress and cancelling travel in the request, and nothing here prints."""
