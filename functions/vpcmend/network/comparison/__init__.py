"""Comparing two states of a network. `compare.compare` is the comparison, and `judging.judge` says what to report.

state          one state of a whole network
graph          that state's steps, as a graph
unchanged      the parts in which two states' graphs have the same steps
sites, bits    the ends that are told apart, each as one bit
paths          sets of paths between sites
flows          the paths that work in one state, and what they pass. It is made of the next four
reach          where traffic gets to in one direction
endings        which sites the end of a way reaches, and how their replies come back
deliveries     the paths whose requests and replies are both delivered
ways           the steps that paths take
compare        the paths that were lost, were opened, or pass no firewall any more
private_hosts  the paths that an internet gateway drops, since their hosts have no public address
differences    the routing entries that differ, and the ones that lie along some paths
shadows        the new routes that would keep traffic off its old way
causes         who made those differences, and whether a loss is a teardown
harmless       the losses that are no outage
intent         the paths that the configuration expects or forbids
deviations     what is wrong, as it is kept from one comparison to the next
judging        one `round`. It carries `earlier_deviations` over, and makes `new_deviations`
standing       a deviation as one round sees it
authors        the call that made each difference
earlier        earlier states, worked out from records
rules, ports   the verdict on each of those rules
stranded       attachments that can't work
deleted_vpns   VPNs that are gone, though `vpn_routes` finds that routes still lead towards them
links          what joined the ends of a loss, and whether it still does
restoring      putting differences back, on the model
extent         who is affected, by network
"""
