"""Do groups of graphs differ, and at which nodes?"""
