"""Smoke segmentation by autologistic regression."""
