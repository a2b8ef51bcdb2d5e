"""The part of kernelmux that runs in the user's interpreter."""
