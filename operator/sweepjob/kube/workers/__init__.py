"""The executor whose trainers are processes in long-lived pods."""
