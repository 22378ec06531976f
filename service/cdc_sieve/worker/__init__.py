"""The service: the Faust app and agent, settings, metrics and HTTP."""
