"""The one interface that both front ends talk to."""
