# A judge checks each step, discounted where the image does not show its premise (EVPV).
rewards:
  steps: {type: visual_steps}
