"""The smallest system. tests/engine/components/test_new_system.py copies it to components/toy."""
