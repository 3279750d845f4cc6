"""The product multinomial mixture."""
