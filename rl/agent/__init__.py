"""What all agents share: their interface, the replay buffer, and fast tables."""
