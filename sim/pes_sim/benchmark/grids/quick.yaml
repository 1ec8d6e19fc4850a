title: Quick check
note: Too small to measure anything. It shows that every part of the benchmark runs.

defaults:
  task: lift
  episodes: 4
  adapt_episodes: 2
  anchors: 8
  steps: 20
  rollouts: 2

experiments:
  - name: shifts
    title: Lift under two camera changes
    shifts: [position, blur]
    repairs: [plain, aligned, adapted, restored]
    clips: [position]
