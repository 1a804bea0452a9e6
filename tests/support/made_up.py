"""Made-up support tickets, each with its team."""

import random

DESCRIPTIONS = {
    "billing": "charges, invoices and refunds",
    "delivery": "late or lost parcels",
    "faults": "broken or faulty products",
}
THINGS = ["kettle", "lamp", "blender", "toaster", "radio", "heater", "clock", "fan", "mixer", "iron", "drill", "torch"]
TROUBLES = {
    "billing": ["I was charged twice for the {}", "please refund the {}", "the invoice for my {} is wrong"],
    "delivery": ["my {} has not arrived", "the courier lost my {}", "where is the parcel with my {}"],
    "faults": ["the {} is broken", "my {} stopped working", "the {} came with a crack"],
}
NAMES = ["Ada", "Bo", "Cy", "Di", "Eli", "Flo", "Gus", "Hal", "Ivy", "Jo", "Kit", "Lou", "Max", "Ned", "Oz", "Pia"]


def made_up_tickets(count):
    chance, teams = random.Random(0), {}
    while len(teams) < count:
        team = chance.choice(list(TROUBLES))
        trouble = chance.choice(TROUBLES[team]).format(chance.choice(THINGS))
        teams[f"{chance.choice(NAMES)} here: {trouble}. No. {chance.randrange(1000)}"] = team
    return teams
