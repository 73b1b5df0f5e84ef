"""toolkit-gym compare --episodes 1000 --agent examples/my_agent.py:BestTwo --agent am"""

from toolkit_agents import Agent


class BestTwo(Agent):
    def reset(self, rng):  # start as if every tool had twice been worth 15
        self.totals, self.counts = 30.0, 2.0

    def act(self, observation):  # rent the two tools with the best averages so far
        rented, values = observation.reshape(2, -1)
        self.totals, self.counts = self.totals + values, self.counts + rented
        return (-self.totals / self.counts).argsort().argsort() < 2
