"""When did a series of graphs change, and at which nodes?"""
