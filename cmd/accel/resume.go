package main

type resumeCommand struct {
	Profile string `arg:"" name:"PROFILE" help:"The cards, such as gpu:1; or a drained card's address or UUID."`
}

func (*resumeCommand) examples() string {
	return `
sudo accel resume gpu:1
sudo accel resume gpu             # every GPU
sudo accel resume 0000:31:00.0    # even if the card has been taken out`
}

func (c *resumeCommand) run(inv *invocation) error {
	host, err := inv.load()
	if err != nil {
		return err
	}
	resumed, err := host.Resume(c.Profile)
	if err != nil {
		return err
	}
	for _, drain := range resumed {
		inv.out.Linef("%s is no longer drained", drainedCard(drain))
	}
	if len(resumed) == 0 {
		inv.log.Notef("%s was not drained", c.Profile)
	}
	return nil
}
