"""What agents run into, and the installers that put it in their way."""
