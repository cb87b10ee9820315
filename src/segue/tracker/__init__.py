"""Jira, as the tracker."""
