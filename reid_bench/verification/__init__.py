"""The contract checks that every part gets, built in or not."""
