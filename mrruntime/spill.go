package mrruntime

import "skep/sql/sqlerr"

// spill implements Spill as an output of one partition that is always in its file, and that no other task can see.
type spill struct {
	task *task
	file *output
}

func (t *task) NewSpill() Spill {
	s := &spill{task: t, file: newOutput(t.worker, t.job, &assignment{Outputs: []int{1}, ShuffleToFiles: true})}
	t.spills = append(t.spills, s)
	return s
}

func (s *spill) Write(block Block) error {
	if err := s.task.ctx.Err(); err != nil {
		return err
	}
	s.task.AddCounter(CounterOperatorSpillBytes, block.Size().Bytes)
	return s.file.add(0, 0, block)
}

func (s *spill) Len() int { return len(s.file.blocks[0][0]) }

func (s *spill) Read(index int) (Block, error) {
	block, encoded, err := s.file.get(0, 0, index)
	if err == nil {
		block, err = encoded.decode(s.task.job.kind)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "cannot read spilled rows back: %v", err)
	}
	return block, s.task.ctx.Err()
}

func (s *spill) Close() { s.file.free() }
