# @package _global_
study: giant_component.GiantComponent
n: 10000
degrees: [0.5, 1, 1.5, 2, 3]
replicates: 10
