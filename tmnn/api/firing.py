from tmnn.api.labels import RuleNumbers as RuleNumbers  # FORWARD
from tmnn.api.labels import rules_of_neurons as rules_of_neurons  # FORWARD
