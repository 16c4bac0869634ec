"""Starts a checkout's app, and photographs its pages."""
